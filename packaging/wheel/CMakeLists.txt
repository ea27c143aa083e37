# scripts/wheel gives scikit-build-core this project in place of the real one, so that nothing is
# compiled a second time. STAGE holds what the real one has installed.
cmake_minimum_required(VERSION 3.25)
project(dicemill_wheel LANGUAGES NONE)

add_custom_target(_core)
install(DIRECTORY ${STAGE}/dicemill DESTINATION . USE_SOURCE_PERMISSIONS COMPONENT python)
