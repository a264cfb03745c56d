berth_compile_once(${name} compile load frontend matmul ops)
