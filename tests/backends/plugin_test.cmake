# The plug-ins that the test loads, and the same test with plug-ins from other compilers.
set(plugin_sources ${CMAKE_CURRENT_LIST_DIR}/plugins)
set(plugins ${CMAKE_CURRENT_BINARY_DIR}/plugins)
set(samples direct slow queued storage unnamed)

add_library(plugin_samples OBJECT ${plugin_sources}/samples.cpp)
target_link_libraries(plugin_samples PUBLIC berth::berth)
target_compile_options(plugin_samples PRIVATE -O0)
set_target_properties(plugin_samples PROPERTIES POSITION_INDEPENDENT_CODE ON)
foreach(sample IN LISTS samples)
  add_library(plugin_${sample} MODULE)
  target_link_libraries(plugin_${sample} PRIVATE plugin_samples)
  target_link_options(plugin_${sample} PRIVATE LINKER:--defsym=berth_plugin=sample_${sample})
  set_target_properties(plugin_${sample} PROPERTIES
    OUTPUT_NAME berth-${sample} LIBRARY_OUTPUT_DIRECTORY ${plugins}/samples)
  add_dependencies(${name} plugin_${sample})
endforeach()

file(MAKE_DIRECTORY ${plugins}/c)
foreach(variant VERSION=1 VERSION=2 LACKS_DISPATCH LACKS_ENTRY ALIGNMENT=0 WRONG_URI)
  string(MAKE_C_IDENTIFIER ${variant} file)
  add_custom_command(OUTPUT ${plugins}/c/${file}.so DEPENDS ${plugin_sources}/plain.c
    COMMAND ${CMAKE_CXX_COMPILER} -x c -std=c11 -shared -fPIC -D${variant}
            ${plugin_sources}/plain.c -o ${plugins}/c/${file}.so
    VERBATIM)
  target_sources(${name} PRIVATE ${plugins}/c/${file}.so)
endforeach()

set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
             BERTH_TEST_SAMPLES=${plugins}/samples BERTH_TEST_C_PLUGINS=${plugins}/c)

# Native code and a native queue. examples/acme covers the generated kinds.
if(TARGET berth-conformance)
  foreach(sample direct queued)
    berth_add_test(backends_plugin_conformance_${sample} backends berth-conformance
                   --plugin=$<TARGET_FILE:plugin_${sample}>)
  endforeach()
  # It would fail if the suite took this kind for `void`, and skipped the rung.
  berth_add_test(backends_plugin_conformance_unnamed backends berth-conformance
                 --plugin=$<TARGET_FILE:plugin_unnamed> --filter=3.1)
endif()

foreach(library libstdc++ libc++)
  string(REPLACE "+" "x" suffix ${library})
  berth_add_test(backends_plugin_clang_${suffix} backends ${CMAKE_COMMAND}
    -Droot=${PROJECT_SOURCE_DIR} -Dwork=${plugins}/${suffix} -Dlibrary=${library}
    -Dprogram=$<TARGET_FILE:${name}> -P ${plugin_sources}/with_clang.cmake)
endforeach()
