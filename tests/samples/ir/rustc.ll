; ModuleID = 'lib.c6f551dc431569fb-cgu.0'
source_filename = "lib.c6f551dc431569fb-cgu.0"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%"alloc::string::String" = type { %"alloc::vec::Vec<u8>" }
%"alloc::vec::Vec<u8>" = type { %"alloc::raw_vec::RawVec<u8>", i64 }
%"alloc::raw_vec::RawVec<u8>" = type { %"alloc::raw_vec::RawVecInner", %"core::marker::PhantomData<u8>" }
%"alloc::raw_vec::RawVecInner" = type { i64, ptr, %"alloc::alloc::Global" }
%"alloc::alloc::Global" = type {}
%"core::marker::PhantomData<u8>" = type {}

@_ZN3lib4HITS17h2d412ebd4338b18cE = global [4 x i8] zeroinitializer, align 4

; lib::größe
; Function Attrs: nonlazybind uwtable
define noundef range(i64 0, 384307168202282326) i64 @"_ZN3lib13gr$uf6$$udf$e17hbdcd3b3b5acbcd71E"(ptr noalias noundef align 8 dereferenceable(24) %words) unnamed_addr #0 personality ptr @rust_eh_personality {
start:
  %0 = atomicrmw add ptr @_ZN3lib4HITS17h2d412ebd4338b18cE, i32 1 acq_rel, align 4
  %1 = getelementptr inbounds nuw i8, ptr %words, i64 16
  %len.i = load i64, ptr %1, align 8, !alias.scope !3, !noalias !6, !noundef !8
  %self1.i = load i64, ptr %words, align 8, !range !9, !alias.scope !3, !noalias !6, !noundef !8
  %_4.i = icmp eq i64 %len.i, %self1.i
  br i1 %_4.i, label %bb1.i, label %"_ZN5alloc3vec16Vec$LT$T$C$A$GT$8push_mut17hf9e10d4e2d9d0cd3E.exit"

bb1.i:                                            ; preds = %start
; call <alloc::raw_vec::RawVec<alloc::string::String>>::grow_one
  tail call void @_RNvMs3_NtCslNYArtu3iFV_5alloc7raw_vecINtB5_6RawVecNtNtB7_6string6StringE8grow_oneCsjrHSEGnQ3l9_3std(ptr noalias noundef nonnull align 8 dereferenceable(24) %words), !noalias !6
  br label %"_ZN5alloc3vec16Vec$LT$T$C$A$GT$8push_mut17hf9e10d4e2d9d0cd3E.exit"

"_ZN5alloc3vec16Vec$LT$T$C$A$GT$8push_mut17hf9e10d4e2d9d0cd3E.exit": ; preds = %bb1.i, %start
  %2 = getelementptr inbounds nuw i8, ptr %words, i64 8
  %_14.i = load ptr, ptr %2, align 8, !alias.scope !3, !noalias !6, !nonnull !8, !noundef !8
  %end.i = getelementptr inbounds nuw %"alloc::string::String", ptr %_14.i, i64 %len.i
  store i64 0, ptr %end.i, align 8
  %_4.sroa.5.0.end.i.sroa_idx = getelementptr inbounds nuw i8, ptr %end.i, i64 8
  store ptr inttoptr (i64 1 to ptr), ptr %_4.sroa.5.0.end.i.sroa_idx, align 8
  %_4.sroa.7.0.end.i.sroa_idx = getelementptr inbounds nuw i8, ptr %end.i, i64 16
  store i64 0, ptr %_4.sroa.7.0.end.i.sroa_idx, align 8
  %3 = add nsw i64 %len.i, 1
  store i64 %3, ptr %1, align 8, !alias.scope !3, !noalias !6
  ret i64 %3
}

; Function Attrs: nounwind nonlazybind uwtable
declare noundef range(i32 0, 10) i32 @rust_eh_personality(i32 noundef, i32 noundef, i64 noundef, ptr noundef, ptr noundef) unnamed_addr #1

; <alloc::raw_vec::RawVec<alloc::string::String>>::grow_one
; Function Attrs: noinline nonlazybind uwtable
declare void @_RNvMs3_NtCslNYArtu3iFV_5alloc7raw_vecINtB5_6RawVecNtNtB7_6string6StringE8grow_oneCsjrHSEGnQ3l9_3std(ptr noalias noundef align 8 dereferenceable(16)) unnamed_addr #2

attributes #0 = { nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #1 = { nounwind nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #2 = { noinline nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }

!llvm.module.flags = !{!0, !1}
!llvm.ident = !{!2}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 2, !"RtLibUseGOT", i32 1}
!2 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
!3 = !{!4}
!4 = distinct !{!4, !5, !"_ZN5alloc3vec16Vec$LT$T$C$A$GT$8push_mut17hf9e10d4e2d9d0cd3E: %self"}
!5 = distinct !{!5, !"_ZN5alloc3vec16Vec$LT$T$C$A$GT$8push_mut17hf9e10d4e2d9d0cd3E"}
!6 = !{!7}
!7 = distinct !{!7, !5, !"_ZN5alloc3vec16Vec$LT$T$C$A$GT$8push_mut17hf9e10d4e2d9d0cd3E: %value"}
!8 = !{}
!9 = !{i64 0, i64 -9223372036854775808}
