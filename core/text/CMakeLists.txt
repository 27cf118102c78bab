pith_library(pith_text
  SOURCES added_tokens.cc bpe.cc character_map.cc glyphs.cc json_fields.cc normal_forms.cc
          normalizer.cc offsets.cc pipeline.cc post_processor.cc pre_tokenizer.cc replace.cc
          sentencepiece_file.cc sentences.cc
          text_steps_json.cc tokenizer.cc tokenizer_classes.cc tokenizer_config.cc
          tokenizer_json.cc unicode.cc unigram.cc units.cc vocabulary_files.cc windows.cc
          wordpiece.cc words.cc
  PUBLIC pith_base
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format PkgConfig::utf8proc)
