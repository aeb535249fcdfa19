; ModuleID = 'FIRModule'
source_filename = "FIRModule"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.ident_t = type { i32, i32, i32, i32, ptr }

@_QMtallyEtotal = local_unnamed_addr global i32 0
@0 = private unnamed_addr constant [23 x i8] c";unknown;unknown;0;0;;\00", align 1
@1 = private unnamed_addr constant %struct.ident_t { i32 0, i32 2, i32 0, i32 22, ptr @0 }, align 8
@2 = private unnamed_addr constant %struct.ident_t { i32 0, i32 66, i32 0, i32 22, ptr @0 }, align 8
@.gomp_critical_user_.reduction.var = common global [8 x i32] zeroinitializer, align 8

; Function Attrs: nounwind
define void @_QMtallyPadd(ptr noalias captures(none) %0) local_unnamed_addr #0 {
entry:
  %structArg = alloca { ptr, ptr }, align 8
  %1 = alloca { ptr, i64, i32, i8, i8, i8, i8, [1 x [3 x i64]] }, align 8
  %2 = getelementptr i8, ptr %0, i64 23
  %3 = load i8, ptr %2, align 1, !tbaa !5
  %4 = and i8 %3, -2
  %5 = getelementptr i8, ptr %0, i64 32
  %6 = load i64, ptr %5, align 8, !tbaa !5
  %7 = getelementptr i8, ptr %0, i64 40
  %8 = load i64, ptr %7, align 8, !tbaa !5
  %9 = load ptr, ptr %0, align 8, !tbaa !5
  store ptr %9, ptr %1, align 8, !tbaa !5
  %.fca.1.gep = getelementptr inbounds nuw i8, ptr %1, i64 8
  store i64 4, ptr %.fca.1.gep, align 8, !tbaa !5
  %.fca.2.gep = getelementptr inbounds nuw i8, ptr %1, i64 16
  store i32 20240719, ptr %.fca.2.gep, align 8, !tbaa !5
  %.fca.3.gep = getelementptr inbounds nuw i8, ptr %1, i64 20
  store i8 1, ptr %.fca.3.gep, align 4, !tbaa !5
  %.fca.4.gep = getelementptr inbounds nuw i8, ptr %1, i64 21
  store i8 9, ptr %.fca.4.gep, align 1, !tbaa !5
  %.fca.5.gep = getelementptr inbounds nuw i8, ptr %1, i64 22
  store i8 0, ptr %.fca.5.gep, align 2, !tbaa !5
  %.fca.6.gep = getelementptr inbounds nuw i8, ptr %1, i64 23
  store i8 %4, ptr %.fca.6.gep, align 1, !tbaa !5
  %.fca.7.0.0.gep = getelementptr inbounds nuw i8, ptr %1, i64 24
  store i64 1, ptr %.fca.7.0.0.gep, align 8, !tbaa !5
  %.fca.7.0.1.gep = getelementptr inbounds nuw i8, ptr %1, i64 32
  store i64 %6, ptr %.fca.7.0.1.gep, align 8, !tbaa !5
  %.fca.7.0.2.gep = getelementptr inbounds nuw i8, ptr %1, i64 40
  store i64 %8, ptr %.fca.7.0.2.gep, align 8, !tbaa !5
  %omp_global_thread_num = tail call i32 @__kmpc_global_thread_num(ptr nonnull @1)
  store ptr %1, ptr %structArg, align 8
  %gep_9 = getelementptr inbounds nuw i8, ptr %structArg, i64 8
  store ptr %0, ptr %gep_9, align 8
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr nonnull @1, i32 1, ptr nonnull @_QMtallyPadd..omp_par, ptr nonnull %structArg)
  ret void
}

; Function Attrs: nounwind
define internal void @_QMtallyPadd..omp_par(ptr noalias readnone captures(none) %tid.addr, ptr noalias readnone captures(none) %zero.addr, ptr readonly captures(none) %0) #0 {
omp.par.entry:
  %loadgep_ = load ptr, ptr %0, align 8, !align !9
  %gep_1 = getelementptr i8, ptr %0, i64 8
  %loadgep_2 = load ptr, ptr %gep_1, align 8, !align !10
  %p.lastiter = alloca i32, align 4
  %p.lowerbound = alloca i32, align 4
  %p.upperbound = alloca i32, align 4
  %p.stride = alloca i32, align 4
  %1 = alloca i32, align 4
  %red.array = alloca [1 x ptr], align 8
  %2 = getelementptr i8, ptr %loadgep_, i64 32
  %3 = load i64, ptr %2, align 8, !tbaa !5
  %4 = trunc i64 %3 to i32
  store i32 0, ptr %1, align 4
  %omp_loop.tripcount = tail call i32 @llvm.smax.i32(i32 %4, i32 0)
  store i32 0, ptr %p.lowerbound, align 4
  %5 = add nsw i32 %omp_loop.tripcount, -1
  store i32 %5, ptr %p.upperbound, align 4
  store i32 1, ptr %p.stride, align 4
  %omp_global_thread_num5 = tail call i32 @__kmpc_global_thread_num(ptr nonnull @1)
  call void @__kmpc_for_static_init_4u(ptr nonnull @1, i32 %omp_global_thread_num5, i32 34, ptr nonnull %p.lastiter, ptr nonnull %p.lowerbound, ptr nonnull %p.upperbound, ptr nonnull %p.stride, i32 1, i32 0)
  %6 = load i32, ptr %p.lowerbound, align 4
  %7 = load i32, ptr %p.upperbound, align 4
  %reass.sub = sub i32 %7, %6
  %omp_loop.cmp3.not = icmp eq i32 %reass.sub, -1
  br i1 %omp_loop.cmp3.not, label %omp_loop.exit, label %omp_loop.body.lr.ph

omp_loop.body.lr.ph:                              ; preds = %omp.par.entry
  %.promoted = load i32, ptr %1, align 4
  %8 = add i32 %6, 1
  %9 = getelementptr i8, ptr %loadgep_2, i64 40
  %10 = load i64, ptr %9, align 8, !tbaa !5
  %11 = load ptr, ptr %loadgep_2, align 8, !tbaa !5
  br label %omp_loop.body

omp_loop.exit:                                    ; preds = %omp_loop.body, %omp.par.entry
  call void @__kmpc_for_static_fini(ptr nonnull @1, i32 %omp_global_thread_num5)
  %omp_global_thread_num6 = call i32 @__kmpc_global_thread_num(ptr nonnull @1)
  call void @__kmpc_barrier(ptr nonnull @2, i32 %omp_global_thread_num6)
  store ptr %1, ptr %red.array, align 8
  %omp_global_thread_num7 = call i32 @__kmpc_global_thread_num(ptr nonnull @1)
  %reduce = call i32 @__kmpc_reduce(ptr nonnull @1, i32 %omp_global_thread_num7, i32 1, i64 8, ptr nonnull %red.array, ptr nonnull @.omp.reduction.func, ptr nonnull @.gomp_critical_user_.reduction.var)
  %cond = icmp eq i32 %reduce, 1
  br i1 %cond, label %reduce.switch.nonatomic, label %reduce.finalize

reduce.switch.nonatomic:                          ; preds = %omp_loop.exit
  %red.value.0 = load i32, ptr @_QMtallyEtotal, align 4
  %red.private.value.0 = load i32, ptr %1, align 4
  %12 = add i32 %red.private.value.0, %red.value.0
  store i32 %12, ptr @_QMtallyEtotal, align 4
  call void @__kmpc_end_reduce(ptr nonnull @1, i32 %omp_global_thread_num7, ptr nonnull @.gomp_critical_user_.reduction.var)
  br label %reduce.finalize

reduce.finalize:                                  ; preds = %omp_loop.exit, %reduce.switch.nonatomic
  %omp_global_thread_num8 = call i32 @__kmpc_global_thread_num(ptr nonnull @1)
  call void @__kmpc_barrier(ptr nonnull @2, i32 %omp_global_thread_num8)
  ret void

omp_loop.body:                                    ; preds = %omp_loop.body.lr.ph, %omp_loop.body
  %omp_loop.iv4 = phi i32 [ 0, %omp_loop.body.lr.ph ], [ %omp_loop.next, %omp_loop.body ]
  %13 = phi i32 [ %.promoted, %omp_loop.body.lr.ph ], [ %20, %omp_loop.body ]
  %14 = add i32 %8, %omp_loop.iv4
  %15 = sext i32 %14 to i64
  %16 = add nsw i64 %15, -1
  %17 = mul nsw i64 %10, %16
  %18 = getelementptr i8, ptr %11, i64 %17
  %19 = load i32, ptr %18, align 4, !tbaa !11
  %20 = add i32 %19, %13
  store i32 %20, ptr %1, align 4, !tbaa !15
  %omp_loop.next = add nuw i32 %omp_loop.iv4, 1
  %exitcond.not = icmp eq i32 %omp_loop.iv4, %reass.sub
  br i1 %exitcond.not, label %omp_loop.exit, label %omp_loop.body
}

; Function Attrs: nounwind
declare i32 @__kmpc_global_thread_num(ptr) local_unnamed_addr #1

; Function Attrs: nounwind
declare void @__kmpc_for_static_init_4u(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32) local_unnamed_addr #1

; Function Attrs: nounwind
declare void @__kmpc_for_static_fini(ptr, i32) local_unnamed_addr #1

; Function Attrs: convergent nounwind
declare void @__kmpc_barrier(ptr, i32) local_unnamed_addr #2

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(readwrite, inaccessiblemem: none, target_mem0: none, target_mem1: none)
define internal void @.omp.reduction.func(ptr readonly captures(none) %0, ptr readonly captures(none) %1) #3 {
  %3 = load ptr, ptr %0, align 8
  %4 = load i32, ptr %3, align 4
  %5 = load ptr, ptr %1, align 8
  %6 = load i32, ptr %5, align 4
  %7 = add i32 %6, %4
  store i32 %7, ptr %3, align 4
  ret void
}

; Function Attrs: convergent nounwind
declare i32 @__kmpc_reduce(ptr, i32, i32, i64, ptr, ptr, ptr) local_unnamed_addr #2

; Function Attrs: convergent nounwind
declare void @__kmpc_end_reduce(ptr, i32, ptr) local_unnamed_addr #2

; Function Attrs: nounwind
declare !callback !16 void @__kmpc_fork_call(ptr, i32, ptr, ...) local_unnamed_addr #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smax.i32(i32, i32) #4

attributes #0 = { nounwind "target-cpu"="x86-64" }
attributes #1 = { nounwind }
attributes #2 = { convergent nounwind }
attributes #3 = { mustprogress nofree norecurse nosync nounwind willreturn memory(readwrite, inaccessiblemem: none, target_mem0: none, target_mem1: none) }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.ident = !{!4}

!0 = !{i32 7, !"openmp", i32 31}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 7, !"PIE Level", i32 2}
!4 = !{!"Debian flang version 22.1.8"}
!5 = !{!6, !6, i64 0}
!6 = !{!"descriptor member", !7, i64 0}
!7 = !{!"any access", !8, i64 0}
!8 = !{!"Flang function root _QMtallyPadd"}
!9 = !{i64 8}
!10 = !{i64 1}
!11 = !{!12, !12, i64 0}
!12 = !{!"dummy arg data/_QMtallyFaddEvalues", !13, i64 0}
!13 = !{!"dummy arg data", !14, i64 0}
!14 = !{!"any data access", !7, i64 0}
!15 = !{!14, !14, i64 0}
!16 = !{!17}
!17 = !{i64 2, i64 -1, i64 -1, i1 true}
