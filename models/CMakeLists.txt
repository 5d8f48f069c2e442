# Each model is a folder, with the main of its own binary.
set(models deepbind sequential convnet resnet strip_vgg dncnn yolo)
list(TRANSFORM models APPEND /main.cpp OUTPUT_VARIABLE mains)

covey_layer(models PUBLIC covey::covey PRIVATE fmt::fmt
                   WITH common ${models} EXCEPT main.cpp ${mains})
add_library(covey::models ALIAS covey_models)

covey_program(covey SOURCES main.cpp LINK covey::cli covey::models)
foreach(model IN LISTS models)
  string(REPLACE "_" "-" program covey-${model})
  covey_program(${program} SOURCES ${model}/main.cpp LINK covey::cli covey::models)
endforeach()
