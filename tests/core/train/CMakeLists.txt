pith_test(train_test
  SOURCES sampling_test.cc trainer_test.cc
  PRIVATE pith_train pith_test_support pith_cuda)

pith_executable(train_steps SOURCES train_steps.cc PRIVATE pith_train)
