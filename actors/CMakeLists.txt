holdfast_layer(actors PRECOMPILED core)
target_link_libraries(holdfast_actors PUBLIC holdfast_persistence prometheus-cpp::core ${CCTZ_LIBRARY})
