pith_test(checkpoint_test SOURCES safetensors_test.cc PRIVATE pith_checkpoint)

# Driven by the Python tests here and in ../hub.
pith_executable(checkpoint_tool SOURCES checkpoint_tool.cc PRIVATE pith_hub)
