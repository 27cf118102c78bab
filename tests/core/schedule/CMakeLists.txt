pith_test(schedule_test
  SOURCES duty_cycle_test.cc plan_test.cc scheduler_test.cc
  PRIVATE pith_schedule)
