pith_library(pith_schedule
  SOURCES batch_builder.cc plan.cc scheduler.cc sequence.cc
  PUBLIC pith_explain)
