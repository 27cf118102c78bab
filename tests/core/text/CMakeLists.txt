pith_test(text_test
  SOURCES tokenizer/tokenizer_test.cc tokenizer/unigram_test.cc units_test.cc windows_test.cc
  PRIVATE pith_text)

pith_executable(tokenize_lines SOURCES tokenizer/tokenize_lines.cc PRIVATE pith_text)
# Megabytes of text pass through it.
target_compile_options(tokenize_lines PRIVATE -O1)
