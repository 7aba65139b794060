cmake_minimum_required(VERSION 3.16)
project(sessions LANGUAGES CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(DYNPIPE REQUIRED IMPORTED_TARGET dynpipe)

add_executable(sessions sessions.cpp)
target_compile_features(sessions PRIVATE cxx_std_17)
target_link_libraries(sessions PRIVATE PkgConfig::DYNPIPE)
