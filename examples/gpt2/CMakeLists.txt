# The model is a library of its own, since a test links it too.
add_library(gpt2_model OBJECT model.cpp)
target_link_libraries(gpt2_model PUBLIC berth::berth)

add_executable(gpt2 main.cpp)
target_link_libraries(gpt2 PRIVATE gpt2_model)
