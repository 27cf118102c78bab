pith_library(pith_schedule
  SOURCES batch_builder.cc duty_cycle.cc plan.cc scheduler.cc sequence.cc
  PUBLIC pith_explain absl::function_ref)
