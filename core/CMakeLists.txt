# The top-level file adds base/, which the command uses too.
add_subdirectory(text)
add_subdirectory(explain)
add_subdirectory(schedule)
add_subdirectory(checkpoint)
add_subdirectory(hub)
add_subdirectory(model)
add_subdirectory(train)
