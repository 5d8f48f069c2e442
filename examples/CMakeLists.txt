covey_program(example-custom-model SOURCES custom_model.cpp LINK covey::covey)
set_target_properties(example-custom-model PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
add_test(NAME Example.CustomModelLearnsItsFunction COMMAND example-custom-model)
set_property(TEST Example.CustomModelLearnsItsFunction
             PROPERTY ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache)
