covey_layer(engine/graph PUBLIC covey_kernels fmt::fmt)
covey_layer(engine/ops PUBLIC covey_engine_graph)
covey_layer(engine/nn PUBLIC covey_engine_ops covey_io)
covey_layer(engine/plan PUBLIC covey_engine_ops covey_kernels_cases covey_cuda Threads::Threads
                        PRIVATE covey_engine_nn covey_kernels_cpu covey_io
                        WITH cuda single_launch)
covey_layer(engine/spec PUBLIC covey_io PRIVATE covey_kernels fmt::fmt)
covey_layer(engine/tasks PUBLIC covey_engine_nn covey_engine_plan covey_engine_spec)
covey_layer(engine/predict PUBLIC covey_engine_tasks PRIVATE covey_kernels_cpu)
covey_layer(engine/train PUBLIC covey_engine_predict)
covey_layer(engine/export PUBLIC covey_engine_predict)
covey_layer(engine/report PUBLIC covey_engine_export)
covey_layer(engine/sweep PUBLIC covey_engine_train covey_engine_report PRIVATE covey_kernels_cpu
                         WITH spread)
covey_layer(engine/pack PUBLIC covey_engine_sweep)
target_compile_definitions(covey_engine_predict PRIVATE COVEY_VERSION="${PROJECT_VERSION}")

get_directory_property(layers BUILDSYSTEM_TARGETS)
covey_shared(covey FILE covey SOVERSION ${COVEY_CXX_SOVERSION} LAYERS ${layers})
target_compile_features(covey_shared_covey INTERFACE cxx_std_20)
