cmake_minimum_required(VERSION 4.4)
project(HoldfastExamples LANGUAGES CXX)

find_package(Holdfast REQUIRED COMPONENTS gateway test_kit)

holdfast_add_plugin(notes notes.cpp)
holdfast_add_plugin(house_rules house_rules.cpp)
holdfast_add_host(example_host host.cpp)

enable_testing()
add_executable(notes_test notes_test.cpp notes.cpp)
target_link_libraries(notes_test PRIVATE Holdfast::test_kit)
add_test(NAME notes_test COMMAND notes_test)
