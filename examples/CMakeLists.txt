# The examples, as a project of their own: cmake -S examples -B build && cmake --build build

cmake_minimum_required(VERSION 3.25)
project(covey_examples LANGUAGES C CXX)

if(NOT TARGET covey::covey)
  find_package(covey 0.1 REQUIRED)
endif()

add_executable(custom_model custom_model.cpp)
target_link_libraries(custom_model PRIVATE covey::cli)

add_executable(regressors regressors.cpp)
target_link_libraries(regressors PRIVATE covey::covey)

add_executable(predict predict.c)
target_link_libraries(predict PRIVATE covey::c)
