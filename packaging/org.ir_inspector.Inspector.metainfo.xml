<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.ir_inspector.Inspector</id>
  <name>IR Inspector</name>
  <summary>Instrument and watch OpenMP programs</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <description>
    <p>
      IR Inspector opens C, C++, LLVM IR and runtime traces. It instruments the code, runs it on a
      simulated OpenMP runtime, and shows what happened. It answers these questions:
    </p>
    <ul>
      <li>What did instrumentation do to a function, and is its SystemZ prologue still right?</li>
      <li>Which thread is in which team, who waits at which barrier, and for whom?</li>
      <li>Does the program race or hang, and under which schedule?</li>
      <li>How deep does each thread's stack go, and what is the smallest safe size?</li>
    </ul>
  </description>
  <launchable type="desktop-id">org.ir_inspector.Inspector.desktop</launchable>
  <provides>
    <binary>inspector</binary>
    <mediatype>application/x-irtrace</mediatype>
  </provides>
  <requires>
    <display_length compare="ge">768</display_length>
  </requires>
  <supports>
    <control>keyboard</control>
    <control>pointing</control>
  </supports>
  <content_rating type="oars-1.1"/>
</component>
