covey_layer(models PUBLIC covey::covey EXCEPT main.cpp)
add_library(covey::models ALIAS covey_models)
covey_program(covey SOURCES main.cpp LINK covey::cli covey::models)

covey_layer(models/common PRIVATE covey::covey fmt::fmt)

# Each model is a folder, with the main of its own binary.
foreach(model IN ITEMS deepbind sequential convnet resnet strip_vgg dncnn)
  covey_layer(models/${model} PRIVATE covey::covey covey_models_common fmt::fmt EXCEPT main.cpp)
  target_link_libraries(covey_models PRIVATE covey_models_${model})
  string(REPLACE "_" "-" program covey-${model})
  covey_program(${program} SOURCES ${model}/main.cpp LINK covey::cli covey::models)
endforeach()
target_link_libraries(covey_models_convnet PRIVATE covey_models_sequential)
