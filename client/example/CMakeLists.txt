# Programs that use Pith's client: an installed one, or with -DPITH_GIT=URL one built from source.
cmake_minimum_required(VERSION 3.25)
project(PithExample LANGUAGES C CXX)

if(PITH_GIT)
  include(FetchContent)
  FetchContent_Declare(Pith GIT_REPOSITORY ${PITH_GIT} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(Pith)
else()
  find_package(Pith 0.1 CONFIG REQUIRED)
endif()

add_executable(why why.cc)
target_link_libraries(why PRIVATE Pith::client)

add_executable(explain explain.cc)
target_link_libraries(explain PRIVATE Pith::client)
