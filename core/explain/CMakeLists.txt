pith_library(pith_explain
  SOURCES cell_search.cc estimator.cc level.cc mask.cc mask_table.cc metric.cc problem.cc salience.cc
          scoring.cc search.cc stall.cc
          anchors.cc exhaustive_search.cc gradient_search.cc integrated_gradients.cc lime.cc
          ordered_search.cc parallel_local_search.cc random_search.cc sets.cc taylor_search.cc
          regression.cc vanilla_gradient.cc
          guided/guide.cc guided/guided_search.cc guided/metric_search.cc guided/smallest_set.cc
          guided/surrogate.cc guided/unit_effects.cc
  PUBLIC pith_base absl::inlined_vector
  PRIVATE absl::flat_hash_set Eigen3::Eigen)

# Eigen is slow to compile, so a change to another file should not bring it in.
set_source_files_properties(regression.cc guided/surrogate.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
pith_use_popcount(pith_explain)
