pith_test(text_test SOURCES tokenizer_test.cc unigram_test.cc units_test.cc windows_test.cc
          PRIVATE pith_text)

pith_executable(tokenize_lines SOURCES tokenize_lines.cc PRIVATE pith_text)
# Megabytes of text pass through it.
target_compile_options(tokenize_lines PRIVATE -O1)
