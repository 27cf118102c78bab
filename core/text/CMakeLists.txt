pith_library(pith_text
  SOURCES added_tokens.cc bpe.cc glyphs.cc json_fields.cc normalizer.cc offsets.cc pipeline.cc
          post_processor.cc pre_tokenizer.cc sentences.cc tokenizer.cc tokenizer_config.cc
          tokenizer_json.cc unicode.cc units.cc vocabulary_files.cc wordpiece.cc words.cc
          windows.cc
  PUBLIC pith_base
  PRIVATE absl::flat_hash_map absl::flat_hash_set PkgConfig::utf8proc)
