pith_library(pith_explain
  SOURCES level.cc mask.cc mask_table.cc memory.cc metric.cc problem.cc scoring.cc search.cc
          methods/anchors.cc methods/drafted.cc methods/exhaustive_search.cc
          methods/faded_gradient.cc methods/gradient_search.cc
          methods/integrated_gradients.cc methods/lime.cc methods/ordered_search.cc
          methods/parallel_local_search.cc methods/random_search.cc methods/ranked_first.cc
          methods/table.cc
          methods/taylor_search.cc methods/vanilla_gradient.cc
          methods/common/cell_search.cc methods/common/estimator.cc methods/common/regression.cc
          methods/common/salience.cc methods/common/sets.cc methods/common/stall.cc
          methods/guided/batch_choice.cc methods/guided/guide.cc methods/guided/guided_search.cc
          methods/guided/ladder.cc methods/guided/metric_search.cc methods/guided/smaller_sets.cc
          methods/guided/smallest_set.cc methods/guided/surrogate.cc methods/guided/variations.cc
          why/decision.cc why/minimal_search.cc why/why.cc
  PUBLIC pith_base absl::inlined_vector
  PRIVATE absl::flat_hash_map absl::flat_hash_set Eigen3::Eigen)

# Eigen is slow to compile, so a change to another file should not bring it in.
set_source_files_properties(methods/common/regression.cc methods/guided/surrogate.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
pith_use_popcount(pith_explain)
