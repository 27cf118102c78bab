pith_test(checkpoint_test SOURCES safetensors_test.cc source_test.cc PRIVATE pith_hub)

# Driven by the Python tests in this folder.
pith_executable(checkpoint_tool SOURCES checkpoint_tool.cc PRIVATE pith_hub)
