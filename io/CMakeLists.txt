covey_layer(io PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
                       JPEG::JPEG PNG::PNG TIFF::TIFF PkgConfig::xxhash ZLIB::ZLIB
                       pugixml::pugixml PkgConfig::utf8proc PkgConfig::yaml
               WITH boxes export image report sets)
