pith_library(pith_audit
  SOURCES cases/answer_log.cc cases/ask.cc cases/case.cc cases/gold.cc cases/spool.cc
          cases/subject.cc
          findings/candidates.cc findings/changes.cc findings/leading.cc findings/phrases.cc
          findings/share.cc findings/tally.cc findings/trials.cc
          report/examples.cc report/page.cc report/results.cc report/summary.cc audit.cc
  PUBLIC pith_cli
  PRIVATE pith_evaluate pith_html absl::int128 absl::str_format absl::strings
          nlohmann_json::nlohmann_json PkgConfig::utf8proc)
