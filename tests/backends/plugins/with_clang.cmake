# Builds the sample plug-ins with clang, hidden symbols and the given standard library, and runs the
# test program on them.
cmake_minimum_required(VERSION 3.22)

include(${root}/tests/support/with_clang.cmake)
find_clang_with(${library} "plug-ins from clang")

run(${clang} -std=c++20 -stdlib=${library} -fPIC -fvisibility=hidden -I ${root}/include
    -c ${root}/tests/backends/plugins/samples.cpp -o samples.o)
foreach(sample direct slow queued storage unnamed)
  run(${clang} -stdlib=${library} -shared samples.o -Wl,--defsym=berth_plugin=sample_${sample}
      -o libberth-${sample}.so)
endforeach()

set(ENV{BERTH_TEST_SAMPLES} ${work})
run(${program} [samples])
