<?xml version="1.0"?>
<!-- Without this file, jobs of the default pool run first in, first out even in FAIR mode. -->
<allocations>
  <pool name="default">
    <schedulingMode>FAIR</schedulingMode>
  </pool>
</allocations>
