pith_library(pith_schedule
  SOURCES batch_builder.cc batch_policy.cc client.cc continuations.cc duty_cycle.cc
          forward_task.cc gradient_task.cc sampling_task.cc scheduler.cc sequence.cc session.cc
          task.cc zero_shot.cc
          marginalize/marginalize.cc marginalize/mixture.cc
  PUBLIC pith_explain absl::function_ref)
pith_use_popcount(pith_schedule)
