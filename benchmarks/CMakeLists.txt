# berth-bench, with each peer that is installed, and the target build_cost.

add_executable(berth-bench
  main.cpp heap.cpp ${CMAKE_CURRENT_BINARY_DIR}/build_flags.cpp
  workloads/arithmetic.cpp workloads/generated.cpp workloads/grids.cpp workloads/groups.cpp
  workloads/irregular.cpp workloads/launches.cpp
  workloads/recordings.cpp workloads/runtime.cpp workloads/streams.cpp)
add_library(bench_peers OBJECT
  peers/host_peers.cpp peers/openmp.cpp peers/raw_opencl.cpp peers/taskflow.cpp peers/tbb.cpp
  peers/loops_fast_math.cpp peers/loops_narrow.cpp peers/loops_unrolled.cpp peers/loops_wide.cpp)
target_include_directories(bench_peers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_peers PUBLIC berth::berth)
target_include_directories(berth-bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(berth-bench PRIVATE bench_peers)

# The loops are built several ways, and each trial keeps the quickest. Without -fno-math-errno,
# no loop with a square root would use vectors.
set(loop_flags -O3 -fno-math-errno -fopenmp-simd -ffp-contract=fast -falign-loops=32)
check_cxx_compiler_flag(-mprefer-vector-width=512 BERTH_HAS_VECTOR_WIDTH_FLAG)
set(narrow_flags "")
set(wide_flags "")
if(BERTH_HAS_VECTOR_WIDTH_FLAG)
  set(narrow_flags -mprefer-vector-width=256)
  set(wide_flags -mprefer-vector-width=512)
endif()
set(unrolled_flags ${wide_flags} -funroll-loops)
# It is not passed to the linker, which would turn off subnormals for the whole process.
set(fast_math_flags ${wide_flags} -ffast-math)

set(peers loop)
set(missing "")
macro(add_peer name is_found library definition)
  if(${is_found})
    list(APPEND peers "${name}")
    target_link_libraries(bench_peers PRIVATE ${library})
    target_compile_definitions(bench_peers PRIVATE ${definition})
  else()
    list(APPEND missing "${name}")
  endif()
endmacro()

find_package(OpenMP QUIET COMPONENTS CXX)
find_package(TBB 2021 CONFIG QUIET)
find_package(Taskflow CONFIG QUIET)
find_package(OpenCL QUIET)
if(Taskflow_VERSION VERSION_LESS 3.7)
  set(Taskflow_FOUND OFF)
endif()
# Under clang, or before glibc 2.35, tanh and erf would stay scalar and make a weak peer.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND OpenMP_CXX_FOUND)
  include(CheckLibraryExists)
  check_library_exists(mvec _ZGVbN4v_tanhf "" BERTH_HAS_LIBMVEC)
endif()
add_peer(OpenMP OpenMP_CXX_FOUND OpenMP::OpenMP_CXX "")
add_peer(oneTBB TBB_FOUND TBB::tbb BERTH_BENCH_TBB)
add_peer(Taskflow Taskflow_FOUND Taskflow::Taskflow BERTH_BENCH_TASKFLOW)
add_peer(libmvec BERTH_HAS_LIBMVEC mvec BERTH_BENCH_LIBMVEC)
add_peer("raw OpenCL" OpenCL_FOUND OpenCL::OpenCL BERTH_BENCH_OPENCL)
list(JOIN peers ", " peers)
if(missing)
  list(JOIN missing ", " missing)
  string(APPEND peers "; not found: ${missing}")
endif()
message(STATUS "Peers of berth-bench: ${peers}")

foreach(build narrow wide unrolled fast_math)
  set_property(SOURCE peers/loops_${build}.cpp
               PROPERTY COMPILE_OPTIONS ${loop_flags} ${${build}_flags})
endforeach()

get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "-W")
if(BERTH_QUICK_BUILD)
  list(APPEND options "(a quick build, which is not for timing)")
endif()
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(JOIN " " flags ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${options})
list(JOIN loop_flags " " loop_flags)
file(CONFIGURE OUTPUT build_flags.cpp @ONLY CONTENT [[
#include "build_flags.hpp"
const char* const bench::build_flags = R"flags(@flags@; peers' loops add @loop_flags@)flags";
const char* const bench::built_peers = "@peers@";
]])

if(BERTH_BUILD_TESTS)
  add_test(NAME benchmarks_quick COMMAND berth-bench --quick)
  set(caches ${PROJECT_BINARY_DIR}/caches)
  set_tests_properties(benchmarks_quick PROPERTIES
    LABELS benchmarks
    TIMEOUT 600
    ENVIRONMENT "POCL_CACHE_DIR=${caches}/pocl;BERTH_CACHE_DIR=${caches}/berth")
endif()

# The figures are stated for these flags, whatever the build type is.
add_executable(berth-build-cost build_cost/main.cpp)
target_link_libraries(berth-build-cost PRIVATE berth::berth)
add_custom_target(build_cost
  COMMAND berth-build-cost ${PROJECT_SOURCE_DIR} $<TARGET_FILE:denoise> ${CMAKE_CXX_COMPILER} -O2
          $<$<BOOL:${BERTH_HAS_NATIVE_FLAG}>:-march=native>
  COMMENT "Measuring compile time and peak memory"
  USES_TERMINAL VERBATIM COMMAND_EXPAND_LISTS)
