(** Means under a finite law, under an i.i.d. sample, and over the examples of one sample. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Elementary.

Lemma mean_ext {A} (mu : law A) f g : (forall a, f a = g a) -> mean mu f = mean mu g.
Proof. intros same. induction mu as [|[w a] mu IH]; simpl; [|rewrite same, IH]; reflexivity. Qed.

Lemma mean_plus {A} (mu : law A) f g : mean mu (fun a => f a + g a) = mean mu f + mean mu g.
Proof. induction mu as [|[w a] mu IH]; simpl; [|rewrite IH]; ring. Qed.

Lemma mean_scale {A} (mu : law A) c f : mean mu (fun a => c * f a) = c * mean mu f.
Proof. induction mu as [|[w a] mu IH]; simpl; [|rewrite IH]; ring. Qed.

Lemma mean_const {A} (mu : law A) c : is_probability mu -> mean mu (fun _ => c) = c.
Proof.
  intros [_ total]. rewrite (mean_ext _ _ (fun _ => c * 1)) by (intros; ring).
  rewrite mean_scale, total. ring.
Qed.

Lemma mean_affine {A} (mu : law A) c e f :
  is_probability mu -> mean mu (fun a => c * f a + e) = c * mean mu f + e.
Proof. intros. rewrite mean_plus, mean_scale, mean_const by assumption. reflexivity. Qed.

Lemma mean_le {A} (mu : law A) f g : is_probability mu -> (forall a, f a <= g a) -> mean mu f <= mean mu g.
Proof.
  intros [weights _] below. induction mu as [|[w a] mu IH]; simpl; [lra|].
  apply Rplus_le_compat.
  - apply Rmult_le_compat_l; [apply (weights w a); left; reflexivity | apply below].
  - apply IH. intros v z member. apply (weights v z). right. exact member.
Qed.

Lemma mean_at_least {A} (mu : law A) c f : is_probability mu -> (forall a, c <= f a) -> c <= mean mu f.
Proof. intros. rewrite <- (mean_const mu c) at 1 by assumption. apply mean_le; assumption. Qed.

Lemma mean_at_most {A} (mu : law A) c f : is_probability mu -> (forall a, f a <= c) -> mean mu f <= c.
Proof. intros. rewrite <- (mean_const mu c) by assumption. apply mean_le; assumption. Qed.

Lemma mean_in_unit_interval {A} (mu : law A) f :
  is_probability mu -> (forall a, 0 <= f a <= 1) -> 0 <= mean mu f <= 1.
Proof. intros is_law range. split; [apply mean_at_least | apply mean_at_most]; trivial; apply range. Qed.

(** By Jensen's inequality, from the tangent to exp at the mean of f. *)
Lemma mean_exp_is_positive {A} (mu : law A) f : is_probability mu -> 0 < mean mu (fun a => exp (f a)).
Proof.
  intros is_law. set (m := mean mu f).
  apply Rlt_le_trans with (mean mu (fun a => exp m * f a + exp m * (1 - m))).
  - rewrite mean_affine by exact is_law. fold m. pose proof (exp_pos m). lra.
  - apply mean_le; [exact is_law|]. intros a. pose proof (exp_ge_tangent_at m (f a)). lra.
Qed.

(** Fubini's theorem. *)
Lemma mean_swap {A B} (mu : law A) (nu : law B) f :
  mean mu (fun a => mean nu (f a)) = mean nu (fun b => mean mu (fun a => f a b)).
Proof.
  induction mu as [|[w a] mu IH]; simpl.
  - induction nu as [|[v b] nu IH]; simpl; [|rewrite <- IH]; ring.
  - rewrite mean_plus, mean_scale, IH. reflexivity.
Qed.

Lemma iid_mean_ext {A} (mu : law A) n : forall f g,
  (forall sample, length sample = n -> f sample = g sample) -> iid_mean mu n f = iid_mean mu n g.
Proof.
  induction n as [|n IH]; intros f g same; simpl; [auto|].
  apply mean_ext. intros a. apply IH. intros. apply same. simpl. congruence.
Qed.

Lemma iid_mean_le {A} (mu : law A) n : is_probability mu -> forall f g,
  (forall sample, length sample = n -> f sample <= g sample) -> iid_mean mu n f <= iid_mean mu n g.
Proof.
  intros is_law. induction n as [|n IH]; intros f g below; simpl; [auto|].
  apply mean_le; [exact is_law|]. intros a. apply IH. intros. apply below. simpl. congruence.
Qed.

Lemma iid_mean_plus {A} (mu : law A) n : forall f g,
  iid_mean mu n (fun sample => f sample + g sample) = iid_mean mu n f + iid_mean mu n g.
Proof.
  induction n as [|n IH]; intros f g; simpl; [reflexivity|].
  rewrite <- mean_plus. apply mean_ext. intros a. apply IH.
Qed.

Lemma iid_mean_scale {A} (mu : law A) n c : forall f,
  iid_mean mu n (fun sample => c * f sample) = c * iid_mean mu n f.
Proof.
  induction n as [|n IH]; intros f; simpl; [reflexivity|].
  rewrite <- mean_scale. apply mean_ext. intros a. apply IH.
Qed.

Lemma iid_mean_const {A} (mu : law A) n c : is_probability mu -> iid_mean mu n (fun _ => c) = c.
Proof. intros. induction n as [|n IH]; simpl; [reflexivity|]. rewrite IH. apply mean_const. assumption. Qed.

Lemma iid_mean_swap {A B} (mu : law A) (nu : law B) n : forall f,
  iid_mean mu n (fun sample => mean nu (f sample)) =
  mean nu (fun b => iid_mean mu n (fun sample => f sample b)).
Proof.
  induction n as [|n IH]; intros f; simpl; [reflexivity|].
  rewrite <- mean_swap. apply mean_ext. intros a. apply IH.
Qed.

Definition sample_sum {A} (sample : list A) (f : A -> R) : R :=
  fold_right (fun a total => f a + total) 0 sample.

Lemma average_as_sum {A} (sample : list A) f : average sample f = sample_sum sample f / length sample.
Proof. reflexivity. Qed.

Lemma sample_sum_affine {A} (sample : list A) c e f g :
  (forall a, g a = c * f a + e) -> sample_sum sample g = c * sample_sum sample f + length sample * e.
Proof.
  intros affine. induction sample as [|a sample IH]; [simpl; ring|].
  cbn [length]. rewrite S_INR. simpl. rewrite affine, IH. ring.
Qed.

(** The average over an empty sample is 0, so its range needs no hypothesis on the size. *)
Lemma average_nonnegative {A} (sample : list A) f : (forall a, 0 <= f a) -> 0 <= average sample f.
Proof.
  intros nonnegative. apply Rmult_le_pos.
  - induction sample as [|a sample IH]; simpl; [|specialize (nonnegative a)]; lra.
  - destruct (pos_INR (length sample)) as [positive | <-].
    + left. apply Rinv_0_lt_compat, positive.
    + rewrite Rinv_0. lra.
Qed.

Lemma average_at_most {A} (sample : list A) f B : 0 <= B -> (forall a, f a <= B) -> average sample f <= B.
Proof.
  intros ? below. unfold average, Rdiv.
  destruct (pos_INR (length sample)) as [positive | <-]; [|rewrite Rinv_0; lra].
  apply Rmult_le_reg_r with (1 := positive). rewrite Rmult_assoc, Rinv_l by lra. clear positive.
  induction sample as [|a sample IH]; cbn [length fold_right].
  - simpl. lra.
  - rewrite S_INR. specialize (below a). lra.
Qed.

Lemma average_in_unit_interval {A} (sample : list A) f :
  (forall a, 0 <= f a <= 1) -> 0 <= average sample f <= 1.
Proof. intros range. split; [apply average_nonnegative | apply average_at_most; [lra|]]; apply range. Qed.

Lemma average_of_mean {A B} (mu : law B) (sample : list A) f :
  average sample (fun a => mean mu (fun b => f b a)) = mean mu (fun b => average sample (f b)).
Proof.
  unfold average, Rdiv. symmetry. erewrite mean_ext by (intros; apply Rmult_comm).
  rewrite mean_scale, Rmult_comm. f_equal. induction sample as [|a rest IH]; simpl.
  - rewrite (mean_ext _ _ (fun _ => 0 * 0)), mean_scale by (intros; ring). ring.
  - rewrite mean_plus, IH. reflexivity.
Qed.

(** The average is unbiased. *)
Lemma iid_mean_of_average {A} (mu : law A) (n : nat) f : is_probability mu -> 1 <= n ->
  iid_mean mu n (fun sample => average sample f) = mean mu f.
Proof.
  intros is_law ?.
  assert (sums : forall m, iid_mean mu m (fun sample => sample_sum sample f) = m * mean mu f).
  { intros m. induction m as [|m IH]; [simpl; ring|]. rewrite S_INR. simpl.
    erewrite mean_ext by (intros; rewrite iid_mean_plus, iid_mean_const, IH by exact is_law; reflexivity).
    rewrite mean_plus, mean_const by exact is_law. ring. }
  rewrite (iid_mean_ext _ _ _ (fun sample => / n * sample_sum sample f))
    by (intros sample <-; apply Rmult_comm).
  rewrite iid_mean_scale, sums. field. lra.
Qed.
