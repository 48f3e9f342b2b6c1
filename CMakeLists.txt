cmake_minimum_required(VERSION 3.18)
project(node_sim C)

if(SKBUILD)
  # Firmware is built, and networks are exported, from an installed wheel too.
  install(DIRECTORY csrc hw_configs DESTINATION node_host)
endif()
