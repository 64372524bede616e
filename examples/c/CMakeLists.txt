cmake_minimum_required(VERSION 3.18)
project(totals C)

find_package(silt REQUIRED)
add_executable(totals totals.c)
target_link_libraries(totals PRIVATE silt::silt)
