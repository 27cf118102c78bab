pith_test(schedule_test SOURCES plan_test.cc scheduler_test.cc PRIVATE pith_schedule)
