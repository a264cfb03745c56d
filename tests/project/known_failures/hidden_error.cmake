# With libc++, a program catches the errors of a library that hides its symbols.
cmake_minimum_required(VERSION 3.22)

include(${root}/tests/support/with_clang.cmake)
find_clang_with(libc++ "errors across libraries")

set(compile ${clang} -std=c++20 -stdlib=libc++ -fvisibility=hidden -I ${root}/include
            ${CMAKE_CURRENT_LIST_DIR}/hidden_error.cpp)
run(${compile} -DBERTH_TEST_LIBRARY -shared -fPIC -o ${work}/libthrowing.so)
run(${compile} ${work}/libthrowing.so -o ${work}/catching)
run(${work}/catching)
