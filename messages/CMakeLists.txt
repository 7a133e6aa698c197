holdfast_layer(messages PRECOMPILED base)
target_link_libraries(holdfast_messages PUBLIC Boost::json spdlog::spdlog ${CAF_CORE_LIBRARY})
