cmake_minimum_required(VERSION 3.20)
project(humanik_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages}
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)

# CMake refuses to export numpy's include folder when the venv is inside this checkout.
set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

# The generated messages are a Python package of the same name, so ament_python_install_package
# would clash with them. Installing the folder over theirs does not.
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config resource DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME})
install(DIRECTORY config launch resource DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

# Each executable runs the Python that built it, so a venv's libraries are found from any shell.
foreach(node body_tracker body_tracker+retargeter pose_editor pose_player retargeter
    robot_display simulated_robot viewer)
  configure_file(resource/node.py.in nodes/${node} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/nodes/${node} DESTINATION lib/${PROJECT_NAME})
endforeach()
configure_file(resource/prepare_mock.py.in nodes/prepare_mock @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/nodes/prepare_mock DESTINATION lib/${PROJECT_NAME})

if(BUILD_TESTING)
  set(results ${AMENT_TEST_RESULTS_DIR}/${PROJECT_NAME}/pytest.xunit.xml)
  ament_add_test(pytest
    COMMAND ${Python3_EXECUTABLE} -m pytest --junit-xml=${results} -p no:cacheprovider
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} RESULT_FILE ${results} TIMEOUT 1800)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
