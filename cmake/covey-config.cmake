# For find_package(covey): the targets covey::covey, covey::models, covey::cli and covey::c.
include(${CMAKE_CURRENT_LIST_DIR}/covey-targets.cmake)
