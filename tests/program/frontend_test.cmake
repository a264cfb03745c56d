berth_compile_once(${name} frontend ops)
