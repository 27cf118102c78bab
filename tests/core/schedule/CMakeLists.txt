pith_test(schedule_test
  SOURCES batch_builder_test.cc batch_policy_test.cc duty_cycle_test.cc scheduler_test.cc
          marginalize/marginalize_test.cc
  PRIVATE pith_schedule)
