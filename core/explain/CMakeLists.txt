pith_library(pith_explain
  SOURCES level.cc mask.cc metric.cc parallel_local_search.cc salience.cc scoring.cc search.cc
  PUBLIC pith_base absl::flat_hash_map absl::inlined_vector
  PRIVATE absl::flat_hash_set)
