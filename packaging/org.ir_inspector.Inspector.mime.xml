<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-irtrace">
    <comment>IR Inspector trace</comment>
    <icon name="org.ir_inspector.Inspector"/>
    <glob pattern="*.irtrace"/>
    <magic priority="60">
      <match type="string" offset="0" value="\x89IRTRACE"/>
    </magic>
  </mime-type>
  <mime-type type="text/x-llvm">
    <comment>LLVM IR</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.ll"/>
  </mime-type>
  <mime-type type="application/x-llvm-bitcode">
    <comment>LLVM bitcode</comment>
    <glob pattern="*.bc"/>
    <magic priority="50">
      <match type="string" offset="0" value="BC\xc0\xde"/>
    </magic>
  </mime-type>
</mime-info>
