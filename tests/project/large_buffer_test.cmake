berth_compile_once(${name} ops)
