# node_sim._native: the core, the batch kernels and the virtual board, through cffi.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

set(NS_FOLDERS ${PROJECT_SOURCE_DIR}/csrc/core ${PROJECT_SOURCE_DIR}/csrc/link
               ${PROJECT_SOURCE_DIR}/csrc/batch ${PROJECT_SOURCE_DIR}/csrc/virtual)
file(GLOB NS_HEADERS CONFIGURE_DEPENDS csrc/core/*.h csrc/link/*.h csrc/batch/*.h csrc/virtual/*.h)
file(GLOB NS_VIRTUAL_SOURCES CONFIGURE_DEPENDS csrc/virtual/*.c)

# A fused multiply-add would round differently, and so change the draws between processors. MSVC
# makes none unless it is asked to.
if(MSVC)
  set(NS_PREPROCESS -nologo -std:c11 -EP -TC)
else()
  set(NS_PREPROCESS -E -P)
  set(NS_EXACT -ffp-contract=off)
  set(NS_FAST -O3 -fno-trapping-math -Wno-psabi)
endif()
option(NS_PLAIN_C "Use no extensions of GCC and Clang, and so train one seed at a time" ${MSVC})

list(TRANSFORM NS_FOLDERS PREPEND -I OUTPUT_VARIABLE NS_INCLUDES)
add_custom_command(
  OUTPUT _native.c
  COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/bindings.py _native.c ${CMAKE_C_COMPILER}
          ${NS_PREPROCESS} ${NS_INCLUDES}
  DEPENDS ${NS_HEADERS} ${CMAKE_CURRENT_LIST_DIR}/bindings.py
  VERBATIM)
python_add_library(_native MODULE WITH_SOABI _native.c)
target_include_directories(_native PRIVATE ${NS_FOLDERS})
# Otherwise, on Windows, cffi asks for another of Python's libraries than the one that CMake links.
target_compile_definitions(_native PRIVATE _CFFI_NO_LIMITED_API)
install(TARGETS _native DESTINATION node_sim)

function(ns_add_objects name sources)
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PRIVATE ${NS_FOLDERS})
  target_compile_options(${name} PRIVATE ${NS_WARNINGS} ${NS_EXACT} ${ARGN})
  target_compile_definitions(${name} PRIVATE $<$<BOOL:${NS_PLAIN_C}>:NS_PLAIN_C>)
  target_link_libraries(_native PRIVATE ${name})
endfunction()

# A kernel is the loop over a schedule, and the core in 32-bit and in 16-bit lanes.
function(ns_add_kernel name seeds vector_bytes)
  set(flags ${NS_FAST} -DNS_KERNEL=ns_kernel_${name} -DNS_LANES=${seeds}
            -DNS_VECTOR_BYTES=${vector_bytes} ${ARGN})
  ns_add_objects(ns_${name} csrc/batch/ns_kernel.c ${flags})
  ns_add_objects(ns_${name}_32 csrc/batch/ns_group.c ${flags} -DNS_WORD_BITS=32)
  ns_add_objects(ns_${name}_16 csrc/batch/ns_group.c ${flags} -DNS_WORD_BITS=16)
endfunction()

ns_add_objects(ns_batch "csrc/batch/ns_batch.c;csrc/batch/ns_source.c;${NS_VIRTUAL_SOURCES}")
ns_add_kernel(one_lane 1 0)
if(NOT NS_PLAIN_C)
  ns_add_kernel(baseline 32 16)
endif()
# GCC on Windows spills AVX registers to a stack that it has not aligned (its bug 54412).
if(NOT NS_PLAIN_C AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"
   AND NOT (WIN32 AND CMAKE_C_COMPILER_ID STREQUAL GNU))
  target_compile_definitions(ns_batch PRIVATE NS_X86_KERNELS)
  # GCC 12 would copy a vector in halves, and then wait to load it whole.
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-mmove-max=256 NS_HAS_MOVE_MAX)
  if(NS_HAS_MOVE_MAX)
    set(NS_WHOLE_MOVES -mmove-max=256 -mstore-max=256)
  endif()
  ns_add_kernel(avx2 32 32 -mavx2 -mbmi2 ${NS_WHOLE_MOVES})
  ns_add_kernel(avx512 32 64 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mavx512cd -mbmi2
                -mprefer-vector-width=512)
endif()
target_link_libraries(_native PRIVATE ns_core)
