# Builds the files of a folder into the program, as the array `name` of base/embedded.h.
# Further arguments name files that the build makes.
function(embed_files target name folder)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
    list(FILTER files EXCLUDE REGEX "__pycache__|README")
    set(text ".section .rodata\n")
    set(table ".section .data.rel.ro,\"aw\"\n.balign 8\n.globl ${name}\n${name}:\n")
    foreach(file IN LISTS files ARGN)
        set(path ${folder}/${file})
        if(file IN_LIST ARGN)
            set(path ${CMAKE_CURRENT_BINARY_DIR}/${file})
        endif()
        list(APPEND paths ${path})
        string(MAKE_C_IDENTIFIER ${file} label)
        string(APPEND text ".L${label}_path: .asciz \"${file}\"\n"
            ".L${label}: .incbin \"${path}\"\n.L${label}_end: .byte 0\n")
        string(APPEND table ".quad .L${label}_path, .L${label}, .L${label}_end - .L${label}\n")
    endforeach()
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.S)
    file(CONFIGURE OUTPUT ${source} CONTENT
        "${text}${table}.quad 0, 0, 0\n.section .note.GNU-stack,\"\",%progbits\n")
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}")
    target_sources(${target} PRIVATE ${source})
endfunction()
