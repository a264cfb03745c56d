# BERTH_JOINED_TESTS: tests that instantiate the same templates share one program, which takes a
# third less time to build. Each is still a test and a target of its own name.

# A test can be listed if no CMake rule of its own changes its program, and it declares nothing at
# global scope that must stay there, such as a specialization or operator new.
set(joined_groups runtime kernel host)
set(joined_runtime "runtime/(bounds|copy|fusion|gate|memory|order|placement|profile|recording)"
                   "backends/(cpu|cpu_c|opencl|reference)")
set(joined_kernel "kernel/(cast|facilities|language|math|random|random_kernels|reduce)")
set(joined_host "core/core" "ir/ir" "io/(image|json|npy|safetensors)" "os/(file|machine)"
                "target/(c_bits|c_kind|configuration|emitter)" "testing/(benchmark|report)")

# join_tests(GROUP SOURCES): makes joined_GROUP of the group's tests, and takes them out of the list.
function(join_tests group list_name)
  list(JOIN joined_${group} "|" pattern)
  set(members ${${list_name}})
  list(FILTER members INCLUDE REGEX "^(${pattern})_test\\.cpp$")
  if(NOT members)
    return()
  endif()
  list(REMOVE_ITEM ${list_name} ${members})
  set(${list_name} ${${list_name}} PARENT_SCOPE)

  set(program joined_${group})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/join_sources.cmake)
  list(TRANSFORM members PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
  add_custom_command(OUTPUT ${program}.cpp DEPENDS ${paths} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} "-Dsources=${paths}" -Doutput=${program}.cpp -P ${script})
  add_test_program(${program} "" ${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp)
  # g++ takes a type that an included file declares in an unnamed namespace for a mistake.
  target_compile_options(${program} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

  foreach(source IN LISTS members)
    name_test(${source})
    cmake_path(GET source STEM file_tag)
    berth_add_test(${name} ${folder} ${program} --filenames-as-tags "[#${file_tag}]~[.]")
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "No test cases matched")
    add_custom_target(${name})
    add_dependencies(${name} ${program})
    add_to_folder(${name} ${folder})
    include_rules_of(${source})
  endforeach()
endfunction()
