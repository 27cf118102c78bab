pith_library(pith_html
  SOURCES axis.cc explain_page.cc marked_text.cc markup.cc page.cc plots.cc
  PUBLIC pith_cli
  PRIVATE absl::str_format absl::strings)
