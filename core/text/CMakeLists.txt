pith_library(pith_text
  SOURCES tokenizer/files/added_token_lists.cc tokenizer/files/input_settings.cc
          tokenizer/files/decoder_classes.cc
          tokenizer/files/json_fields.cc tokenizer/files/sentencepiece_file.cc
          tokenizer/files/text_steps_json.cc tokenizer/files/tokenizer_classes.cc
          tokenizer/files/tokenizer_config.cc tokenizer/files/tokenizer_json.cc
          tokenizer/files/vocabulary_files.cc
          tokenizer/steps/added_tokens.cc tokenizer/steps/bpe.cc tokenizer/steps/character_map.cc
          tokenizer/steps/normalizer.cc tokenizer/steps/parts.cc
          tokenizer/steps/post_processor.cc tokenizer/steps/pre_tokenizer.cc
          tokenizer/steps/replace.cc tokenizer/steps/unigram.cc tokenizer/steps/wordpiece.cc
          tokenizer/steps/word_patterns.cc
          tokenizer/added_token_search.cc tokenizer/pipeline.cc tokenizer/tokenizer.cc
          unicode/glyphs.cc unicode/normal_forms.cc unicode/offsets.cc unicode/sentences.cc
          unicode/unicode.cc unicode/words.cc
          prompt.cc units.cc windows.cc
  PUBLIC pith_base
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format PkgConfig::utf8proc)
