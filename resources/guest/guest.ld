/* Under these names the loader leaves constructors and destructors to startup.c. */
SECTIONS {
  .guest_constructors : {
    HIDDEN(__inspector_constructors = .);
    KEEP(*(.preinit_array))
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) SORT_BY_INIT_PRIORITY(.ctors.*)))
    KEEP(*(.init_array .ctors))
    HIDDEN(__inspector_constructors_end = .);
  }
  .guest_destructors : {
    HIDDEN(__inspector_destructors = .);
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) SORT_BY_INIT_PRIORITY(.dtors.*)))
    KEEP(*(.fini_array .dtors))
    HIDDEN(__inspector_destructors_end = .);
  }
  .guest_device_variables : {
    HIDDEN(__inspector_device_variables = .);
    KEEP(*(.gnu.offload_vars))
    HIDDEN(__inspector_device_variables_end = .);
  }
} INSERT AFTER .data;
