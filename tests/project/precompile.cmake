# Precompiles berth.hpp for the must-not-compile programs. g++ finds it on the include path.
cmake_minimum_required(VERSION 3.22)

file(REMOVE_RECURSE ${work}/precompiled)
if(compiler_id STREQUAL "GNU")
  file(MAKE_DIRECTORY ${work}/precompiled/berth)
  file(WRITE ${work}/precompiled/source.hpp "#include <berth/berth.hpp>\n")
  # A second include of it, as from mesh.hpp, looks for the header beside the precompiled one.
  file(WRITE ${work}/precompiled/berth/berth.hpp "#include \"${root}/include/berth/berth.hpp\"\n")
  execute_process(
    COMMAND ${compiler} -std=c++20 -I include -x c++-header ${work}/precompiled/source.hpp
            -o ${work}/precompiled/berth/berth.hpp.gch
    WORKING_DIRECTORY ${root}
    COMMAND_ERROR_IS_FATAL ANY)
endif()
