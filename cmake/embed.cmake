# Writes OUTPUT, a C++ file that defines portable_files() with the C files under FOLDER.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*.h ${FOLDER}/*.c)
set(entries "")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"kernels/compiler/model_cache.hpp\"

std::vector<dicemill::PortableFile> dicemill::portable_files() {
  return {
${entries}  };
}
")
